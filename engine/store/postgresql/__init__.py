"""The back end of a lab that several people share on a PostgreSQL server. Its SQL functions are in resources/server."""
