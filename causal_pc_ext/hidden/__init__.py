"""Hidden common causes: from a skeleton and the evidence on its triples to a valid PAG."""
