STUDY_RESULTS = []
def tables_of(q): return []
