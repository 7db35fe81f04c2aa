// Sets a word, to learn whether this computer's fonts can.
#set text(font: "OvScreen Inter")
#data
