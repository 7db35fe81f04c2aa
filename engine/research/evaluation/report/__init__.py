"""An evaluation as words, tables and charts, for the window, the PDF and the workbook alike."""
