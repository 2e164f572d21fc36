def dump(db):
    """Every row of the ordinary tables. Unlike `iterdump`, it copes with the search indexes."""
    with db.read() as reader:
        names = reader.column(
            "select name from sqlite_schema where type = 'table' and sql not like 'create virtual%'"
        )
        return {name: list(map(tuple, reader.rows(f"select * from {name}"))) for name in names}
