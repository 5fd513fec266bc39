"""Calls guided by statistics: a pilot before a sweep, and a race in place of one."""
