"""The file that records a run, from which it resumes and is verified."""
