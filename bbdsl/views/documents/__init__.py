"""One builder for each kind of result. Every sentence that a user reads about a result is written here."""
