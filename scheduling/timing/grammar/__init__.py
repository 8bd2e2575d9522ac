"""The clauses that a phrase is made of. They may come in any order."""

from . import bounds, dates, periods, places, times

CLAUSES = (*periods.clause, *dates.clause, *times.clause, *bounds.clause, *places.clause)
