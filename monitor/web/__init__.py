"""The review app and the HTTP APIs."""
