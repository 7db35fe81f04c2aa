"""Backups, restores, checks, the audit trail and upgrades."""
