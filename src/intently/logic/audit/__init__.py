"""Auditing sensors against a rule book, with no ground truth. `inquest.audit_sensors` leads."""
