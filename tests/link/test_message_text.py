"""The text of HL7, which OvScreen reads and writes itself."""

import random

import hl7
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.messages import header, message, obr, obx, pid, result

from engine.core.errors import RefusalError
from engine.domain.link_settings import LinkSettings
from engine.hl7.acknowledgements import read_answer
from engine.hl7.contents import chosen_id, patients_in
from engine.hl7.segments import Delimiters, parse, split
from engine.importing.cell_parsers.headers import Vocabulary
from engine.importing.layout import message_tests
from engine.importing.layout.message_rows import lines_of
from engine.importing.readers.messages import Received
from engine.service.link.receiving import Arrival
from engine.service.scoring.score_table import file_scorer


def note_in(text, encoding="utf-8", **heading):
    return parse(message(f"NTE|1||{text}", **heading).encode(encoding)).named("NTE")[0].prose(3)


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (r"see C:\temp do not report", r"see C:\temp do not report"),
        ("R&D ^ more ~ still more", "R&D ^ more ~ still more"),
        (r"a\F\b\S\c\T\d\R\e\E\f", r"a|b^c&d~e\f"),
        (r"one\.br\two \H\bold\N\ ", "one two bold"),
        (r"\XC581\ucja", "Łucja"),
        ("broken\rin two", "broken in two"),
        ('""', ""),
    ],
)
def test_free_text_is_read_whole(written, meant):
    assert note_in(written) == meant


@pytest.mark.parametrize("encoding", ["utf-8", "latin-1"])
def test_utf8_is_read_as_that_whatever_msh18_says(encoding):
    assert note_in("Müller", encoding, more="||||||8859/1") == "Müller"


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.text(st.sampled_from("|^~\\&#.FEXbr0aŁ>")), min_size=1, max_size=4))
def test_what_is_written_is_read_back(texts):
    content = (header() + "\r" + Delimiters().segment("ZZZ", {2: texts})).encode()
    assert parse(content).named("ZZZ")[0].components(2, len(texts)) == texts


def test_the_hl7_package_reads_what_is_written():
    written = header() + "\r" + Delimiters().segment("NTE", {3: "a|b^c&d~e\\f Łucja"})
    assert hl7.parse(written)["NTE.F3"] == "a|b^c&d~e\\f Łucja"


@pytest.mark.parametrize("end", ["\r", "\n", "\r\n"])
@pytest.mark.parametrize("wrapping", ["{}", "\ufeff{}", "\x0b{}\x1c\r", "{}\r\r"])
def test_line_ends_and_wrapping_change_no_message(end, wrapping):
    texts = [result(12), result(13)]
    content = "".join(wrapping.format(each.replace("\r", end)) for each in texts).encode()
    assert split(content) == ([each.encode() for each in texts], "")


@pytest.mark.parametrize(
    ("trailer", "fault"),
    [("BTS|2\rFTS|1", ""), ("BTS|3\rFTS|1", "counts 3 messages"), ("BTS|2\rFTS|2", "2 batches"), ("", "cut off")],
)
def test_a_batch_is_counted(trailer, fault):
    batch = split(f"FHS|^~\\&\rBHS|^~\\&\r{result(12)}{result(13)}{trailer}".encode())
    assert (len(batch.messages), bool(batch.fault), fault in batch.fault) == (2, bool(fault), True)


@pytest.mark.parametrize(
    ("identifiers", "authority", "hers"),
    [
        ("9^^^NHS^NH~A^^^CITY^MR", "city", "A"),
        ("A^^^CITY&1.2.3&ISO^MR~9^^^NHS^NH", "1.2.3", "A"),
        ("7^^^CITY^VN~A^^^CITY^MR", "CITY", "A"),
        ("A^^^CITY^MR~9^^^NHS^NH", "", ""),
        ("A^^^TOWN^MR", "CITY", ""),
        ("A^^^CITY^MR~B^^^CITY^MR", "CITY", ""),
        ("A^", "CITY", "A"),
    ],
)
def test_her_id_is_chosen_by_its_authority(identifiers, authority, hers):
    (patient,) = patients_in(parse(message(pid(identifiers)).encode()))
    found, cause = chosen_id(patient.identifiers, authority)
    assert (found, bool(cause)) == (hers, not hers)


@pytest.mark.parametrize(
    ("text", "is_stored", "code"),
    [
        (result(12), True, "AA"),
        (result(12), False, "AR"),
        (result(12, mode="T"), True, "AR"),
        (message(pid(), kind="ADT^A01"), True, "AR"),
        (message(obx(12)), True, "AE"),
        ("Hello", True, "AE"),
        (result(12, more="|||AL|NE"), True, "CA"),
        (result(12, more="|||AL|AL"), False, "CR"),
        (message(pid(), more="|||ER"), True, "CE"),
        (result(12, more="|||NE|AL"), True, "AA"),
        (result(12, more="|||ER|NE"), True, ""),
        (result(12, more="|||SU|NE"), False, ""),
        (result(12, more="|||NE|NE"), True, ""),
    ],
    ids=range(13),
)
def test_a_message_is_acknowledged_as_it_asks(text, is_stored, code):
    arrival = Arrival.of(text.encode(), LinkSettings())
    answer = arrival.answer(LinkSettings(), is_stored)
    assert (hl7.parse(answer)["MSA.F1"] if answer else "") == code
    always = read_answer(arrival.answer(LinkSettings(is_always_aa=True), is_stored))
    assert (always.words[0], always.control_id) == ("A", arrival.message.control_id if arrival.message else "")


def mangled(content, chance):
    content = bytearray(content)
    for _ in range(chance.randint(1, 6)):
        at = chance.randrange(len(content))
        piece = chance.choice([b"", b"|", b"^", b"~", b"\\", b"&", b"\r", b"\xff", b"\0", b"\\X", b"\rOBX|", b"\rPID|"])
        content[at : at + chance.choice([0, 1, 1, 9])] = piece
    return bytes(content[: chance.choice([len(content)] * 4 + [chance.randrange(1, len(content) + 1)])])


def test_no_mangled_message_raises_or_loses_an_observation():
    chance, link = random.Random(1), LinkSettings()
    tests = message_tests.Tests(Vocabulary(file_scorer().catalogue, {}), {})
    whole = message(
        pid("A^^^CITY&1.2&ISO^MR~9^^^NHS^NH", "Ash^Ada", more="|" * 21 + "20230401|Y"),
        "PV1|1|O|GYN^^^CITY",
        obr(requester="7^Elm^Eve"),
        obx(">^5000", kind="SN"),
        r"NTE|1||a\.br\b\X41\ ",
        obx("Haemolysed", test="C^Comment", kind="FT"),
        "SPM|1|^7&L||SER^Serum|||||||||||||202303010915+0100",
    ).encode()
    for _ in range(3000):
        for content in split(mangled(whole, chance)).messages:
            arrival = Arrival.of(content, link)
            if answer := arrival.answer(link, True):
                assert read_answer(answer).is_accepted == (not arrival.why)
            if found := arrival.message:
                received = Received(1, found, patients_in(found))
                lines = [line for her in received.patients for line in lines_of(received, her, "CITY", tests)]
                assert {each.number for each in found.named("OBX")} <= {line.segment for line in lines}


def test_an_answer_with_no_msa_is_refused():
    with pytest.raises(RefusalError, match="no MSA"):
        read_answer(header().encode())
