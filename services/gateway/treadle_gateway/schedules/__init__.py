"""Schedules that start turns."""
