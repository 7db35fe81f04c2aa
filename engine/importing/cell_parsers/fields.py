"""The fields that a column can hold, and the names that labs give them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Field:
    title: str
    spellings: str
    vague_spellings: str = ""  # used only when no column has a clearer name


FIELDS = {
    "patient_id": Field(
        "Patient ID",
        "patient number, patient no, patient identifier, patient code, pat id, pt id, pid, mrn, subject id, "
        "subject number, subject no, participant id, participant number, participant no, volunteer id, woman id, "
        "person id, individual id, medical record number, hospital number, hospital no, hosp no",
        "id, patient, subject, participant, woman, study id, study number, record id",
    ),
    "national_id": Field(
        "National number",
        "national number, national identifier, national id number, national health number, nhs, nhs number, nhs no, "
        "nhs num, chi, chi number, chi no, health card number, nhi, nhi number, ihi, ppsn, ssn, "
        "social security number, personal identity number",
    ),
    "name": Field("Name", "patient name, full name"),
    "given_name": Field("Given name", "first name, forename, forenames, given names"),
    "family_name": Field("Family name", "last name, surname"),
    "date_of_birth": Field("Date of birth", "dob, birth date, birthday, born, birth, patient dob"),
    "sample_date": Field(
        "Sample date",
        "collected, collection date, date collected, date of collection, collected on, collected at, "
        "collection datetime, collection date time, date of sample, sampled, sampling date, date sampled, "
        "specimen date, draw date, date drawn, date taken, blood date, sample date time, sample taken",
        "date, date time, visit date, date of visit, test date, date of test, screen date, screening date",
    ),
    "age": Field("Age", "age years, age yrs, age y, age in years, age at sample, age at visit, age at collection"),
    "menopause": Field("Menopause", "menopausal status, menopause status, menopausal, postmenopausal"),
    "risk_group": Field("Risk group", "brca status, brca, carrier status, mutation"),
    "sample_id": Field(
        "Sample ID",
        "specimen id, sample number, sample no, specimen number, specimen no, accession, accession number, "
        "accession no, lab number, lab no, barcode",
    ),
    "platform": Field("Platform", "analyser, analyzer, instrument, assay platform"),
    "lot": Field("Reagent lot", "reagent lot, lot number, lot no"),
    "site": Field("Site", "centre, center, clinic"),
    "result_status": Field(
        "Result status", "test status, observation status, order status, report status, sample status, specimen status"
    ),
    "specimen_type": Field("Specimen type", "sample type, specimen source, sample matrix, matrix, material, lbspec"),
    "void_flag": Field("Void flag", ""),
    "valid_flag": Field("Valid flag", ""),
    "comment": Field("Comment", ""),
    "recorded_sex": Field("Sex", ""),
    "outcome": Field("Outcome", ""),
    "diagnosis_date": Field("Diagnosis date", "date of diagnosis, dx date"),
    "diagnosis_age": Field("Age at diagnosis", "age at diagnosis"),
    "histology": Field("Histology", "histotype, histological type, histologic type, histological subtype, morphology"),
    "followed_to": Field(
        "Followed to",
        "followed until, followed up to, followed to date, follow up to, follow up end, follow up end date, "
        "end of follow up, last follow up, last follow up date, date of last follow up, last contact, "
        "last contact date, date of last contact, censor date, censoring date, date censored, cancer free until",
    ),
    "followed_to_age": Field(
        "Followed to age",
        "age at last follow up, age at end of follow up, age at last contact, last follow up age, censor age, "
        "censoring age, age at censoring, exit age, age at exit",
    ),
    "visit_type": Field("Visit type", "type of visit, screen type, screening type, type of screen, visit kind"),
    "test": Field("Test name", "test name, analyte, marker, biomarker, assay"),
    "test_code": Field("Test code", "loinc, loinc code"),
    "result": Field("Result", "result value, test result, numeric result, npx", "value, concentration, level"),
    "unit": Field("Unit", "units, uom, result unit, result units, unit of measure"),
    "flag": Field("Flag", "flags, abnormal flag, result flag"),
    "qualifier": Field("Less or greater than", "operator, comparator, modifier, result qualifier"),
}

# Labs use these headers for other things too, so their cells are also looked through and kept as they are written.
LOOSELY_NAMED = ("visit_type", "histology")

# In CDISC's trial tables, and in German, French, Spanish, Italian and Dutch.
OTHER_SPELLINGS = {
    "patient_id": "usubjid, subjid, patienten id, patientennummer, patienten nr, n patient, numéro patient, "
    "id patient, id paciente, nhc, id paziente, codice paziente, patiëntnummer",
    "national_id": "versichertennummer, kvnr, svnr, ahv nummer, nir, ins nir, numéro de sécurité sociale, dni, "
    "codice fiscale, bsn, burgerservicenummer, pesel, personnummer, cpr, cpr nummer, fødselsnummer, henkilötunnus, "
    "rodné číslo, снилс",
    "name": "patientenname, nom du patient, nombre completo, nominativo, naam, imię i nazwisko, фио",
    "given_name": "vorname, prénom, nombre, nome, voornaam, imię, имя",
    "family_name": "nachname, familienname, nom, apellidos, cognome, achternaam, nazwisko, фамилия",
    "date_of_birth": "brthdtc, geburtsdatum, geb datum, date de naissance, fecha de nacimiento, data di nascita, "
    "geboortedatum",
    "sample_date": "lbdtc, entnahmedatum, abnahmedatum, probendatum, date de prélèvement, fecha de extracción, "
    "fecha de muestra, data prelievo, data del prelievo, afnamedatum",
    "age": "alter, edad, età, leeftijd",
    "menopause": "menopausia, menopausa, menopauze",
    "risk_group": "risikogruppe, groupe de risque, grupo de riesgo, gruppo di rischio, risicogroep",
    "test": "lbtestcd, analyt, analyse, prueba, esame, bepaling",
    "result": "lborres, ergebnis, messwert, résultat, resultado, risultato, uitslag",
    "unit": "lborresu, einheit, unité, unidad, unità, eenheid",
}
