"""The one way in: from a sheet or a form to records, with every row accounted for.

    readers → layout → values ─┐
                       forms ──┴→ incoming → checks → plan

Cells become one table whose columns have meanings, and then incoming results: typed, each with where it came from.
The checks and the plan know nothing else of a sheet.
"""
