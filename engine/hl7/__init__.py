"""HL7 v2 as such: its text, what a message says of people and results, its acknowledgements, and MLLP."""
