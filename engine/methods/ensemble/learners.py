"""One learner for each of the paper's ten families. Each gives log odds, from scikit-learn and as an ONNX graph."""

import warnings
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from sklearn import (
    config_context,
    decomposition,
    ensemble,
    gaussian_process,
    linear_model,
    naive_bayes,
    neural_network,
    svm,
    tree,
)
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import rbf_kernel

from engine.core.columns import Floats, Ints, Mask
from engine.methods.ensemble.learned import Learned, affine, linear
from engine.methods.graphs import DOUBLE, FLOAT, INPUT, GraphBuilder
from engine.methods.logistic import logit, regress, stepwise

# The iterations are capped on purpose: it keeps a fit quick, and a network from overfitting.
warnings.filterwarnings("ignore", category=ConvergenceWarning)

SURE = 0.01  # a forest's share of votes is kept this far from 0 and 1
MOST_STEPWISE_TERMS = 12
LANDMARKS, LANDMARK_SD = 300, 0.5  # the points that stand in for a kernel's samples, in the features' SDs


def _sum_of_trees(graph: GraphBuilder, trees: Iterable[tuple[Any, Floats, Ints]]) -> str:
    """Each is a fitted tree, what each of its nodes adds as a leaf, and the columns that it was given."""
    nodes: dict[str, Any] = {}
    trees = list(trees)
    # Multiples of this add up exactly in single precision, so the order that a batch takes them in changes nothing.
    grain = 2.0 ** (np.ceil(np.log2(sum(np.abs(adds).max() for _, adds, _ in trees) + 1e-3)) - 24)
    for number, (fitted, adds, columns) in enumerate(trees):
        shape = fitted.tree_
        ids, is_leaf = np.arange(shape.node_count), shape.children_left < 0
        # scikit-learn sets a single-precision value against a double-precision threshold. Rounding down is the same.
        nearest = shape.threshold.astype(np.float32)
        for name, values in {
            "nodes_treeids": np.full(len(ids), number),
            "nodes_nodeids": ids,
            "nodes_featureids": columns[np.maximum(shape.feature, 0)],
            "nodes_values": np.where(nearest > shape.threshold, np.nextafter(nearest, -np.inf), nearest),
            "nodes_modes": np.where(is_leaf, "LEAF", "BRANCH_LEQ"),
            "nodes_truenodeids": np.maximum(shape.children_left, 0),
            "nodes_falsenodeids": np.maximum(shape.children_right, 0),
            "target_treeids": np.full(is_leaf.sum(), number),
            "target_nodeids": ids[is_leaf],
            "target_ids": 0 * ids[is_leaf],
            "target_weights": np.round(adds[is_leaf] / grain) * grain,
        }.items():
            nodes.setdefault(name, []).extend(values.tolist())
    total = graph.add(
        "TreeEnsembleRegressor", graph.add("Cast", INPUT, to=FLOAT), domain="ai.onnx.ml", n_targets=1, **nodes
    )
    return graph.add("Cast", total, to=DOUBLE)


def _votes(boosted: Any, scale: float, columns: Ints) -> list[tuple[Any, Floats, Ints]]:
    """The trees whose sum is `scale` times AdaBoost's decision function."""
    shares = 2 * scale * boosted.estimator_weights_ / boosted.estimator_weights_.sum()
    return [
        (each, share * (2.0 * each.classes_[each.tree_.value[:, 0].argmax(axis=1)] - 1), columns)
        for each, share in zip(boosted.estimators_, shares, strict=False)
    ]


def _kernel_sum(samples: Floats, gamma: float, weights: Floats, intercept: float) -> Learned:
    """A kernel's sum over samples would put their results in the file, so it is projected onto random points."""
    points = np.random.default_rng(0).normal(0, LANDMARK_SD, (LANDMARKS, samples.shape[1]))
    among = rbf_kernel(points, gamma=gamma) + 1e-6 * np.eye(LANDMARKS)
    heights = np.linalg.solve(among, rbf_kernel(points, samples, gamma) @ weights)

    def write(graph: GraphBuilder) -> str:
        own = graph.add("MatMul", graph.add("Mul", INPUT, INPUT), np.full((points.shape[1], 1), -gamma))
        cross = affine(graph, INPUT, 2 * gamma * points.T, -gamma * (points**2).sum(axis=1))
        return affine(graph, graph.add("Exp", graph.add("Add", own, cross)), heights, intercept)

    return Learned(lambda x: rbf_kernel(x, points, gamma) @ heights + intercept, write)


def boosted_trees(x: Floats, y: Mask, seed: int) -> Learned:
    weak = tree.DecisionTreeClassifier(max_depth=3, min_samples_leaf=5)
    fit = ensemble.AdaBoostClassifier(weak, n_estimators=30, learning_rate=0.3, random_state=seed).fit(x, y)
    return Learned(
        lambda x: 2 * fit.decision_function(x),
        lambda graph: _sum_of_trees(graph, _votes(fit, 2, np.arange(x.shape[1]))),
    )


def rbf_svm(x: Floats, y: Mask, seed: int) -> Learned:
    fit = svm.SVC(gamma=(gamma := 0.5 / x.shape[1])).fit(x, y)
    return _kernel_sum(fit.support_vectors_, gamma, 1.5 * fit.dual_coef_[0], 1.5 * fit.intercept_[0])


def random_forest(x: Floats, y: Mask, seed: int) -> Learned:
    fit = ensemble.RandomForestClassifier(100, min_samples_leaf=3, random_state=seed).fit(x, y)

    def write(graph: GraphBuilder) -> str:
        trees = ((each, each.tree_.value[:, 0, 1] / len(fit), np.arange(x.shape[1])) for each in fit)
        share = graph.add("Clip", _sum_of_trees(graph, trees), np.array(SURE), np.array(1 - SURE))
        return graph.add("Log", graph.add("Div", share, graph.add("Sub", np.array(1.0), share)))

    return Learned(lambda x: logit(np.clip(fit.predict_proba(x)[:, 1], SURE, 1 - SURE)), write)


def pca_network(x: Floats, y: Mask, seed: int) -> Learned:
    pca = decomposition.PCA(0.99 if x.shape[1] > 1 and x.std() else 1, svd_solver="full").fit(x)
    fit = neural_network.MLPClassifier((5,), "tanh", solver="lbfgs", alpha=5, max_iter=60, random_state=seed)
    (inner, outer), (inner_bias, outer_bias) = fit.fit(pca.transform(x), y).coefs_, fit.intercepts_

    def write(graph: GraphBuilder) -> str:
        slopes = pca.components_.T @ inner
        return affine(
            graph, graph.add("Tanh", affine(graph, INPUT, slopes, inner_bias - pca.mean_ @ slopes)), outer, outer_bias
        )

    return Learned(lambda x: logit(fit.predict_proba(pca.transform(x))[:, 1]), write)


def gaussian(x: Floats, y: Mask, seed: int) -> Learned:
    """The mean of its latent function."""
    gamma, height = 0.25 / x.shape[1], 4.0
    kernel = height * gaussian_process.kernels.RBF(np.sqrt(0.5 / gamma))
    fit = gaussian_process.GaussianProcessClassifier(kernel, optimizer=None).fit(x, y).base_estimator_
    return _kernel_sum(x, gamma, height * (fit.y_train_ - fit.pi_), 0)


def elastic_net(x: Floats, y: Mask, seed: int) -> Learned:
    fit = linear_model.LogisticRegression(C=0.2, l1_ratio=0.5, solver="saga", tol=1e-3, random_state=seed).fit(x, y)
    return linear(fit.coef_[0], fit.intercept_[0])


def bagged_boosting(x: Floats, y: Mask, seed: int) -> Learned:
    boosted = ensemble.AdaBoostClassifier(tree.DecisionTreeClassifier(max_depth=2), n_estimators=10, learning_rate=0.5)
    with np.errstate(divide="ignore"):  # a sample left out of a bag has a weight of nought, whose logarithm is taken
        fit = ensemble.BaggingClassifier(boosted, 6, random_state=seed).fit(x, y)
    bags = list(zip(fit.estimators_, fit.estimators_features_, strict=True))
    return Learned(
        lambda x: 2 * fit.decision_function(x),
        lambda graph: _sum_of_trees(
            graph, (vote for bag, columns in bags for vote in _votes(bag, 2 / len(bags), columns))
        ),
    )


def gradient_boosting(x: Floats, y: Mask, seed: int) -> Learned:
    settings = {"n_estimators": 80, "learning_rate": 0.06, "subsample": 0.7, "max_features": 0.4, "min_samples_leaf": 5}
    fit = ensemble.GradientBoostingClassifier(**settings, init="zero", random_state=seed).fit(x, y)
    trees = [
        (each, fit.learning_rate * each.tree_.value[:, 0, 0], np.arange(x.shape[1])) for each in fit.estimators_[:, 0]
    ]
    return Learned(fit.decision_function, lambda graph: _sum_of_trees(graph, trees))


def stepwise_logistic(x: Floats, y: Mask, seed: int) -> Learned:
    chosen, slopes = stepwise(x, y, most=MOST_STEPWISE_TERMS), np.zeros(x.shape[1])
    intercept, *slopes[chosen] = regress(x[:, chosen], y, ridge=0.1).terms
    return linear(slopes, intercept)


def bayes(x: Floats, y: Mask, seed: int) -> Learned:
    fit = naive_bayes.GaussianNB(var_smoothing=0.01).fit(x, y)
    means, variances = fit.theta_, np.maximum(fit.var_, 1e-6)
    fit.var_ = variances

    def write(graph: GraphBuilder) -> str:
        constants = np.log(fit.class_prior_) - (np.log(variances) + means**2 / variances).sum(axis=1) / 2
        squares = affine(
            graph, graph.add("Mul", INPUT, INPUT), -np.diff(0.5 / variances, axis=0)[0], np.diff(constants)
        )
        return graph.add("Add", squares, affine(graph, INPUT, np.diff(means / variances, axis=0)[0], 0))

    return Learned(lambda x: np.diff(fit.predict_joint_log_proba(x))[:, 0], write)


LEARNERS: dict[str, Callable[[Floats, Mask, int], Learned]] = {
    "random forest": random_forest,
    "bagged boosting": bagged_boosting,
    "stepwise logistic": stepwise_logistic,
    "gradient boosting": gradient_boosting,
    "boosted trees": boosted_trees,
    "Gaussian process": gaussian,
    "neural network": pca_network,
    "RBF SVM": rbf_svm,
    "elastic net": elastic_net,
    "naive Bayes": bayes,
}


def learn(name: str, x: Floats, y: Mask, seed: int) -> Learned:
    """Where no feature tells anything, boosting and a kernel have nothing to fit, and every sample gets even odds."""
    if np.allclose(x[y].mean(axis=0), x[~y].mean(axis=0)):
        return linear(np.zeros(x.shape[1]), 0)
    with config_context(assume_finite=True, skip_parameter_validation=True):  # or it checks them for every tree
        return LEARNERS[name](x, y, seed % 2**32)
