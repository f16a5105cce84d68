"""Users' tables, and the checks that they pass before anything is computed."""
