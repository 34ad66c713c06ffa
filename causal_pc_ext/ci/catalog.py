"""The tests by name. To add one, write its module and add a line here."""

from functools import partial

from .additive.test import AdditiveTest
from .categorical.permuted import g2
from .categorical.test import Formula, count_test
from .clustered.gee import GeeTest
from .clustered.glmm import GlmmTest
from .correlation import coefficients, from_matrix
from .correlation.test import fisherz
from .distance.test import distance
from .family import Family
from .mixed.dummies import DummyTest
from .mixed.test import MixedTest
from .robust.test import robust

_PAPERS = ("variant", "permutations")
_VINES = ("truncate", "families", "pretest")

AUTO = Family("auto", None, "types", takes_matrix=True)

OUR_FAMILIES = (
    AUTO,
    Family("pearson", coefficients.pearson, options=("permutations",), takes_matrix=True),
    Family("spearman", coefficients.spearman, options=_PAPERS, by_rank=True),
    Family("kendall", coefficients.kendall, by_rank=True),
    Family("normal_scores", coefficients.normal_scores, by_rank=True),
    Family("robust", robust, options=_PAPERS),
    Family("distance", distance, options=_PAPERS, sees_any_shape=True),
    Family("g2", g2, "categories", ("permutations",)),
    Family("categorical", partial(count_test, formula=Formula.MOMENTS), "categories"),
    Family("additive", AdditiveTest, "types"),
    Family("mixed", partial(MixedTest, symmetric=True), "types"),
    Family("mixed_fast", partial(MixedTest, symmetric=False), "types"),
    Family("mixed_linear", DummyTest, "types"),
    Family("gee", GeeTest, "types", ("variant",), takes_groups=True),
    Family("glmm", GlmmTest, "types", ("variant",), takes_groups=True),
    Family("rvine", partial(from_matrix.vine, structure="rvine"), options=_VINES, by_rank=True),
    Family("dvine", partial(from_matrix.vine, structure="dvine"), options=_VINES, by_rank=True),
    Family("correlation", from_matrix.given_matrix, options=("matrix",), may_ignore_data=True),
)

# causal-learn's own tests, on our kernels. These names are never registered with it.
_CAUSAL_LEARN_FAMILIES = (
    Family("fisherz", fisherz, takes_matrix=True),
    Family("mv_fisherz", fisherz),
    Family("gsq", partial(count_test, formula=Formula.GSQ), "categories"),
    Family("chisq", partial(count_test, formula=Formula.CHISQ), "categories"),
)

CATALOG = {family.name: family for family in OUR_FAMILIES + _CAUSAL_LEARN_FAMILIES}
