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
    "given_name": Field("Given name", "first name, forename, forenames, given names", "first"),
    "family_name": Field("Family name", "last name, surname", "last"),
    "date_of_birth": Field("Date of birth", "dob, birth date, birthday, born, birth, patient dob"),
    "address": Field(
        "Address", "patient address, home address, postal address, address line, addr, street, street address"
    ),
    "house": Field("House or flat", "house number, house no, house name, flat number, flat no, building number"),
    "address_part": Field(
        "Town, state or postcode",
        "town, city, town city, post town, county, postcode, postal code, zip, zip code, suburb, locality, "
        "province, state province, country",
        "state",
    ),
    "gp": Field("GP", "gp name, general practitioner, registered gp, family doctor, primary care physician, pcp"),
    "gp_part": Field(
        "GP's practice or address",
        "practice, practice name, practice address, gp practice, gp surgery, gp address, gp postcode",
    ),
    "phone": Field(
        "Phone",
        "phone number, telephone, telephone number, tel, tel no, mobile, mobile number, mobile phone, cell phone, "
        "home phone, contact number, patient phone",
    ),
    "email": Field("Email", "email address, patient email"),
    "gp_phone": Field("GP's phone", "gp phone number, gp telephone, gp tel, practice phone, practice telephone"),
    "gp_email": Field("GP's email", "gp email address, practice email"),
    "death": Field(
        "Death",
        "date of death, death date, dod, deceased, dead, died, rip, date died, date deceased, died on, is deceased, "
        "deceased flag, deceased indicator, deceased date time, death indicator, death flag, death date time, "
        "patient deceased, vital status",
    ),
    "withdrawal": Field(
        "Withdrawal",
        "withdrew, date withdrawn, withdrawal date, date of withdrawal, opted out, opt out, consent withdrawn",
    ),
    "consultant": Field("Consultant", "consultant name, responsible consultant, gynaecologist, gynecologist"),
    "first_due": Field("First test due", "first test due, first due date, first sample due", "due, due date, date due"),
    "sample_date": Field(
        "Sample date",
        "collected, collection date, date collected, date of collection, collected on, collected at, "
        "collection datetime, collection date time, date of sample, sampled, sampling date, date sampled, "
        "date and time of collection, date time collected, specimen date, draw date, date drawn, date taken, "
        "blood date, bleed date, date bled, sample date time, sample taken, specimen collected, sample collected, "
        "specimen taken, specimen collection date, sample collection date, blood taken, taken, drawn",
        "date, date time, visit date, date of visit, test date, date of test, screen date, screening date",
    ),
    "order_date": Field(
        "Order's date", "date ordered, ordered, ordered on, order date time, request date, date requested, requested"
    ),
    "result_date": Field(
        "Result's date",
        "date resulted, resulted, result date time, report date, date reported, reported, reported on, "
        "date authorised, authorised date, authorisation date, date verified, analysis date, date analysed",
    ),
    "sample_time": Field(
        "Time taken",
        "time taken, time collected, collection time, time of collection, time of sample, draw time",
        "time",
    ),
    "received": Field(
        "Received",
        "date received, received date, received on, received at, receipt date, date of receipt, received date time, "
        "date time received, sample received, specimen received",
    ),
    "received_time": Field("Time received", "time received, receipt time"),
    "requester": Field(
        "Requester",
        "requestor, requested by, requesting clinician, requesting doctor, requesting physician, ordered by, "
        "ordering clinician, ordering provider, ordering physician, referrer, referring clinician, referring doctor",
        "clinician, doctor",
    ),
    "location": Field("Location", "requesting location, patient location, ordering location", "ward, ward clinic"),
    "age": Field(
        "Age", "age years, age yrs, age y, age in years, age at sample, age at visit, age at collection, age at bleed"
    ),
    "menopause": Field("Menopause", "menopausal status, menopause status, menopausal, postmenopausal"),
    "risk_group": Field("Risk group", "brca status, brca, carrier status, mutation, gene mutation, gene, gene name"),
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
    "cancer_site": Field("Cancer's site", "site of cancer, tumour site, tumor site, primary site, cancer type, organ"),
    "cancer_stage": Field("Stage", "figo, figo stage, tumour stage, tumor stage, stage at diagnosis", "stage"),
    "how_found": Field(
        "How it was found", "found, found by, detected by, detection, mode of detection, route to diagnosis"
    ),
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
    "test": Field(
        "Test name", "test name, analyte, marker, biomarker, assay", "component, component name, investigation, examen"
    ),
    "test_code": Field("Test code", "loinc, loinc code"),
    "result": Field("Result", "result value, test result, numeric result, npx", "value, concentration, level, wert"),
    "unit": Field("Unit", "units, uom, result unit, result units, unit of measure"),
    "flag": Field("Flag", "flags, abnormal flag, result flag"),
    "qualifier": Field("Less or greater than", "operator, comparator, modifier, result qualifier, operator concept id"),
    "dilution": Field("Dilution", "dilution factor, dil, dil factor, diluted, diluted result, result diluted"),
}

# Labs use these headers for other things too, so their cells are also looked through and kept as they are written.
LOOSELY_NAMED = (
    *("visit_type", "histology", "cancer_site", "cancer_stage", "how_found", "first_due"),
    *("sample_time", "received", "received_time", "requester", "location", "house", "address_part", "gp_part"),
    *("order_date", "result_date"),
)

# In CDISC's trial tables, and in German, French, Spanish, Italian and Dutch.
OTHER_SPELLINGS = {
    "patient_id": "usubjid, subjid, patienten id, patientennummer, patienten nr, pat nr, ipp, n patient, "
    "numéro patient, id patient, id paciente, nhc, id paziente, codice paziente, patiëntnummer",
    "national_id": "versichertennummer, kvnr, svnr, ahv nummer, nir, ins nir, numéro de sécurité sociale, dni, "
    "codice fiscale, bsn, burgerservicenummer, pesel, personnummer, cpr, cpr nummer, fødselsnummer, henkilötunnus, "
    "rodné číslo, снилс",
    "name": "patientenname, nom du patient, nombre completo, nominativo, naam, imię i nazwisko, фио",
    "given_name": "vorname, prénom, nombre, nome, voornaam, imię, имя",
    "family_name": "nachname, familienname, nom, apellidos, cognome, achternaam, nazwisko, фамилия",
    "date_of_birth": "brthdtc, geburtsdatum, geb datum, date de naissance, fecha de nacimiento, data di nascita, "
    "geboortedatum",
    "sample_date": "lbdtc, entnahmedatum, abnahmedatum, abnahme, entnahme, probendatum, date de prélèvement, "
    "fecha de extracción, fecha de muestra, data prelievo, data del prelievo, afnamedatum",
    "address": "adresse, anschrift, dirección, indirizzo, adres",
    "phone": "telefon, téléphone, teléfono, telefono, telefoon",
    "death": "sterbedatum, date de décès, fecha de defunción, data di decesso, overlijdensdatum",
    "gp": "hausarzt, médecin traitant, médico de cabecera, medico curante, huisarts",
    "requester": "einsender, prescripteur, solicitante, richiedente, aanvrager",
    "received": "eingang, eingangsdatum, date de réception, fecha de recepción, data di ricezione, ontvangstdatum",
    "age": "alter, edad, età, leeftijd",
    "menopause": "menopausia, menopausa, menopauze",
    "risk_group": "risikogruppe, groupe de risque, grupo de riesgo, gruppo di rischio, risicogroep",
    "test": "lbtestcd, analyt, analyse, prueba, esame, bepaling",
    "result": "lborres, ergebnis, messwert, résultat, resultado, risultato, uitslag",
    "unit": "lborresu, einheit, unité, unidad, unidades, unità, eenheid",
}
