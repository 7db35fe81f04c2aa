"""Her name, address and phone are hers alone, and whatever a clerk adds to them is heard, in a list or a form."""

import pytest

from engine.importing.cell_parsers.addresses import says_more_than_a_contact

ANN = "A,Ann Ash,1957-04-18"


@pytest.mark.parametrize(
    ("role", "plain", "annotated"),
    [
        ("name", "Anna van der Berg", "Anna Berg qwzx"),
        ("name", "Ann Ash-Birch (née Cole)", "Ann Ash - Qwzx"),
        ("name", "ASH/ANN", "ANN ASH **QWZX**"),
        ("name", "Ann ash", "Ann Ash d. 12/3/26"),
        ("name", "Jeanne d'Arc", "Qwzx of Ann Ash"),
        ("name", "Elizabeth (Betty) Ross", "Elizabeth Ross (Qwzx)"),
        ("address", "4 High St, Newport (Gwent)", "4 High St (Qwzx), Newport"),
        ("address", "4 High St, Newport (Gwent), NP20 1AA", "4 High St, Newport (Moved)"),
        ("name", "Jennifer (Jenny) Ross", "Ann (Qwzx) Ross"),
        ("name", "Dee Dunn OBE", "Dee Dunn QWZX OBE"),
        ("name", "KALE Kay", "Kay Kale QWZX"),
        ("name", "Mrs K. O'Kale, PhD", "Kay Kale #qwzx"),
        ("name", "सीता देवी", "Ann Ash?"),
        ("address", "2/1 High St., Newcastle upon Tyne", "c/o Qwzx, 4 High St"),
        ("address", "Apt #4, 12 St. Mary's Rd", "4 High St, Leeds, qwzx"),
        ("address_part", "Frankfurt (Oder)", "Newport (Qwzx)"),
        ("family_name", "de la Cruz", "Ash qwzx"),
        ("address", "Rose Cottage, 3 Mill Lane", "Qwzx of 4 High St"),
        ("address", "4 High St (Flat 2)", "4 High St (qwzx)"),
        ("address", "Via Roma 4 - Milano (MI)", "4 High St - QWZX VRRT"),
        ("address", "12 rue de la Paix - 75002 Paris", "4 High St *qwzx*"),
    ],
)
def test_added_words_are_told_by_their_shape(role, plain, annotated):
    assert not says_more_than_a_contact(role, plain)
    assert says_more_than_a_contact(role, annotated)


def test_no_invitation_leaves_for_a_name_or_an_address_that_says_more(lab, run, tmp_path):
    rows = [f"{ANN},1 High St", "B,Bea Birch,1957-04-19,Executors of 4 High St", "C,Cy Cole - zmarła,1957-04-20,"]
    rows += ["G,Gay (Verstorben) Gum,1957-04-24,", "H,Kay Kale QWZX,1957-04-25,", "I,Ivy Ito,1957-04-26,c/o Qwzx"]
    lab.add("\n".join(["MRN,Name,DOB,Address", *rows, "D,Di Dale,1957-04-21,", ""]))
    assert run("enrol", "E", "--born", "1957-04-22", "--name", "Eve Elder (deceased)").status == 2
    assert run("enrol", "F", "--born", "1957-04-23", "--name", "Fay Fir (qwzx)").status == 0
    assert run("details", "D", "--name", "Di Dale (deceased)").status == 0
    run("letters", "invitation", "--out", tmp_path / "out")
    assert [path.name[0] for path in (tmp_path / "out").glob("*.pdf")] == ["A"]


@pytest.mark.parametrize(
    ("header", "cells", "gets"),
    [
        ("GP,Address,Phone", "Dr Elm,2 Low St,0113 496 0999", "Dr Elm, 2 Low St\n"),
        ("Next of kin,Address,Phone,Email", "Bob Ash,2 Low St,0113 496 0999,bob@example.org", ""),
        ("Postal address", "PO Box 12", ""),
    ],
)
def test_a_second_address_is_not_joined_to_hers(lab, run, header, cells, gets):
    first = "Home address" if header == "Postal address" else "Address"
    said = lab.add(f"MRN,Name,DOB,{first},Phone,{header}\n{ANN},1 High St,0113 496 0000,{cells}\n").err
    hers = run("details", "A").out
    assert all(each in hers for each in ("Address\t1 High St\n", "Phone\t0113 496 0000\n", gets))
    assert ("no known meaning" in said) == (not gets)
    assert "@" not in hers


@pytest.mark.parametrize(
    ("header", "cells", "is_hers"),
    [
        ("Requester,Location,Address,Phone", "Dr Elm,Oak Surgery,2 Low St,0113 496 0999", False),
        ("Address,GP,Practice,Postcode", "1 High St,Dr Elm,Oak Surgery,LS2 2LO", False),
        ("GP,Patient address", "Dr Elm,2 Low St", True),
        ("gp,address", "Dr Elm,2 Low St", True),
    ],
)
def test_an_address_straight_after_a_doctor_is_asked_about(lab, run, header, cells, is_hers):
    said = lab.add(f"MRN,Name,DOB,{header}\n{ANN},{cells}\n").err
    assert ("no known meaning" in said) != is_hers
    assert ("2 lo" in run("details", "A").out.casefold()) == is_hers


def test_a_bare_name_after_her_own_is_not_hers(lab, run):
    lab.add("MRN,Surname,Forename,DOB,Consultant,Name\nA,Ash,Ann,1957-04-18,C1234,John Elm\n")
    assert "Name\tAnn Ash\n" in run("details", "A").out


@pytest.mark.parametrize(("cell", "is_asked"), [("Ann Ash", True), ('"ASH,ANN"', True), ("P1001", False)])
def test_names_under_patient_are_suggested_as_names(lab, cell, is_asked):
    assert ("Patient=name" in lab.add(f"MRN,Patient,DOB\nA,{cell},1957-04-18\n").err) == is_asked


@pytest.mark.parametrize(("age", "is_held"), [(41, True), (99, True), (63, False), (66, False), (68, False)])
def test_an_age_that_she_never_had_is_another_womans(lab, age, is_held):
    lab.add("MRN,DOB,Collected,CA125\nA,1957-04-18,2020-06-01,12\n")
    said = lab.add(f"MRN,Age,Collected,CA125\nA,{age},2023-06-01,13\n").err
    assert ("her date of birth would make it 66" in said) == is_held


@pytest.mark.parametrize(
    ("words", "meaning"), [(("Ann Ash", "BIRCH Bea"), "name"), (("Dr Elm", "Oak Clinic"), "ignore")]
)
def test_names_in_headings_are_suggested_as_names(lab, words, meaning):
    groups = (f"MRN: W{n},{each},DOB: 195{n}-04-18\n2023-03-01,CA125,1{n}\n" for n, each in enumerate(words))
    assert f"Heading in column B={meaning}" in lab.add("Collected,Test,Result\n" + "".join(groups)).err


def test_words_that_are_no_address_replace_none(lab, run):
    lab.add(f"MRN,Name,DOB,Address\n{ANN},1 High St\n")
    for words in ("unknown", "NFA", "Returned mail 2026", "999 Unknown"):
        assert run("details", "A", "--address", words).status == 2
        lab.add(f"MRN,Name,DOB,Address\n{ANN},{words}\n")
        assert "Address\t1 High St\n" in run("details", "A").out
    assert run("details", "A", "--address", "Rose Cottage, Mill Lane").status == 0
    assert run("details", "A", "--address", "").status == 0


def test_an_earlier_address_comes_back_only_when_someone_says_so(lab, service, run):
    def listing(address, *flags):
        return lab.add(f"MRN,Name,DOB,Address\n{ANN},{address}\n", *flags).err

    listing("1 High St")
    listing("2 Low St")
    assert "address:a=back" in listing("1 High St")
    assert "earlier address" in run("waiting").out
    assert "Address\t2 Low St\n" in run("details", "A").out
    listing("1 High St", "--answer", "address:a=back")
    assert "Address\t1 High St\n" in run("details", "A").out
    listing("2 Low St", "--answer", "address:a=keep")
    assert "address:a" not in listing("2 Low St")
    assert "Address\t1 High St\n" in run("details", "A").out


def test_a_first_test_that_is_years_off_is_not_taken(lab, run):
    said = lab.add(f"MRN,Name,DOB,Due\n{ANN},2072-03-01\nB,Bea Birch,1957-04-19,\n").err
    assert "not taken: A (2072-03-01)" in said
    assert "2072" not in run("details", "A").out


def test_a_pregnancy_is_suggested_as_a_comment_and_her_daughters_phone_is_not_suggested_as_hers(lab):
    said = lab.add(f"MRN,Name,DOB,Date,CA125,Pregnant,Phone (daughter)\n{ANN},2023-03-01,12,Y,0113 496 0999\n").err
    assert "Pregnant=comment" in said
    assert "Phone (daughter)=ignore" in said


@pytest.mark.parametrize(
    ("column", "was", "given", "is_news"),
    [
        ("Address", "Flat 12, 1 High St, Leeds", "Flat 1, 1 High St, Leeds", True),
        ("Address", "Flat 2, 5 High St", "Flat 2, 2 High St", True),
        ("Address", "1 High St, Leeds, LS1 4AB", "1 HIGH ST, LEEDS, LEEDS", False),
        ("GP", "Dr Patel, Oak Surgery", "Dr Oak, Oak Surgery", True),
    ],
)
def test_a_change_that_reuses_the_old_words_is_still_a_change(lab, run, column, was, given, is_news):
    for text in (was, given):
        lab.add(f'MRN,Name,DOB,{column}\n{ANN},"{text}"\n')
    assert f"{column}\t{given if is_news else was}\n" in run("details", "A").out


def test_ordinary_towns_raise_no_question(lab):
    towns = ["Leeds", "leeds", "York", "Hull", "Pen-y-bont ar Ogwr", "Bath"]
    rows = (f"W{n},195{n}-04-18,{n + 1} High St,{town}\n" for n, town in enumerate(towns))
    assert "Question" not in lab.add("MRN,DOB,Address 1,Town\n" + "".join(rows)).err


def test_one_death_among_clinical_details_is_no_column_of_deaths(lab):
    said = lab.add(f"MRN,Name,DOB,Date,CA125,Clinical details\n{ANN},2023-03-01,12,RIP\n").err
    assert ("Clinical details=comment" in said, "She may have died" in said) == (True, True)


@pytest.mark.parametrize(
    ("cells", "asked"),
    [
        (",York,YO1 7HH,,", "address"),
        ("No Fixed Abode,,ZZ99 3VZ,,", "address"),
        ("NFA,,,,", "address"),
        ("4 Park Road,,,,", "address"),
        (",,,,Mill Lane Surgery", "gp"),
        (",,,Dr Elm,Oak Surgery", "gp"),
        (",LEEDS,ls14ab,,Royal Oak Surgery", ""),
        ("4 Park Road North Leeds,,,Dr Elm,", ""),
        ("4 Park Road North,,LS1 4AB,Dr Elm,Royal Oak Surgery", ""),
    ],
)
def test_an_address_or_gp_that_is_not_plainly_hers_is_asked_about(lab, service, run, cells, asked):
    header = f"MRN,Name,DOB,Address 1,Town,Postcode,GP,Practice\n{ANN},"
    lab.add(f"{header}4 Park Road North,Leeds,LS1 4AB,Dr Jane Elm,Royal Oak Surgery\n")
    said = lab.add(f"{header}{cells}\n").err
    assert [each for each in ("address", "gp") if f"{each}:a=keep" in said] == ([asked] if asked else [])
    assert ("A file gives" in run("waiting").out) == bool(asked)
    assert "4 Park Road North, Leeds, LS1 4AB" in run("details", "A").out


def test_a_shorter_address_is_taken_when_someone_says_so(lab, service, run):
    lab.add(f"MRN,Name,DOB,Address\n{ANN},4 Park Road North\n")
    lab.add(f"MRN,Name,DOB,Address\n{ANN},4 Park Road\n", "--answer", "address:a=new")
    assert "Address\t4 Park Road\n" in run("details", "A").out


def test_two_addresses_in_one_list_make_her_wait(lab, service, run):
    lab.add(f"MRN,Name,DOB,Address\n{ANN},4 Park Road\n{ANN},9 Mill Lane\n")
    assert "another address: 4 Park Road" in run("waiting").out
