"""Lab systems send what they know of a sample as if it were the result of a test."""

import numpy as np

from engine.importing.cell_parsers.genes import names_a_gene
from engine.importing.cell_parsers.known_words import asserts, has_word, is_one_of, listed_phrases, mentions
from engine.importing.cell_parsers.numbers import read_dilution_factor, read_result, says_no_result
from engine.importing.cell_parsers.words import is_blank

WORDS_OF_A_SENTENCE = 3


def speaks_of_the_sample(test: str, result: str) -> bool:
    """Tell a comment, a dilution, a spoilt sample or a gene from the result of some other assay."""
    if asserts(test, listed_phrases("withdrawing_phrases")) and (is_blank(result) or is_one_of(result, "yes")):
        return True
    if is_blank(result) or is_one_of(result, "no", "unticked", "no_comment", "undiluted"):
        return False
    if mentions(test, "dilution_words"):
        return read_dilution_factor(result) != 1
    if np.isfinite(read_result(result, ".").value):
        return False
    if mentions(test, "comment_headers", "spoilt_headers", "gene_words") or names_a_gene(f"{test} {result}"):
        return not is_one_of(result, "usual_indices")
    is_prose = len(result.split()) >= WORDS_OF_A_SENTENCE and has_word(result) and not says_no_result(result)
    return is_prose and not mentions(test, "other_tests")
