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
    "lasting": "Share of benign episodes that last for years",
    "log_episode_years": "ln of the years that the others hold",
    "log_fading_years": "ln of the years in which an episode fades",
    "episode_shared": "Share of an episode's variance common to its visits",
    "mu_u": "Mean years since a rise began",
    "sigma2_u": "Variance of the years since a rise began",
    "mu_log_u": "Mean of ln years since a rise began",
    "sigma2_log_u": "Variance of ln years since a rise began",
    "mu_gamma": "Mean of ln rate of rise",
    "sigma2_gamma": "Variance of ln rate of rise",
    "rate_by_years": "Slope of ln rate on ln years since it began",
    "mu_I": "Log odds that the marker rises in a case",
    "eta_I": "How strongly markers rise together",
    "pi": "Share of women in whom the marker rises",
}


def meaning_of(parameter: str) -> str:
    return _MEANINGS.get(parameter.partition("[")[0], "")
