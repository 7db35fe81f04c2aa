"""From a file to records, with every row accounted for.

sources → layout → mapping → parsing → reconcile: cells, then one table, then what each column means, then typed
rows or causes with cell addresses, then how those rows stand against each other and against the lab.
"""
