"""The session life cycle, from enrolment to erasure. Only this package changes a session's position."""
