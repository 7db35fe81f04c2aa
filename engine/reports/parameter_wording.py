"""What each parameter of a change-point model means, in a few words."""

_MEANINGS = {
    "mu_theta": "Healthy women's mean level",
    "slope": "Its change with each year of age",
    "sigma2_theta": "Variance of baselines between women",
    "sigma2": "Variance of her own noise",
    "log_noise_ratio": "ln of the step between levels of noise",
    "pre_shift": "Shift of the mean before the menopause",
    "pre_slope": "Shift of the slope before the menopause",
    "log_pre_noise": "ln of the extra noise before the menopause",
    "memory": "Correlation of her noise after a long gap",
    "log_memory_years": "ln of the years in which noise is forgotten",
    "small_rate": "Chance a year of a small benign episode",
    "large_rate": "Chance a year of a large benign episode",
    "huge_rate": "Chance a year of a huge benign episode",
    "log_pre_episodes": "ln of how much commoner episodes are before the menopause",
    "log_episode_years": "ln of the years that a passing episode holds",
    "mu_u": "Mean years since a rise began",
    "sigma2_u": "Variance of the years since a rise began",
    "mu_gamma": "Mean of ln rate of rise",
    "sigma2_gamma": "Variance of ln rate of rise",
    "mu_growth": "Mean of ln rate of a rise that goes on",
    "mu_I": "Log odds that the marker rises in a case",
    "eta_I": "How strongly markers rise together",
    "pi": "Share of women in whom the marker rises",
}


def meaning_of(parameter: str) -> str:
    return _MEANINGS.get(parameter.partition("[")[0], "")
