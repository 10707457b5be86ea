"""Schedules: threads that send a command whenever a cron expression falls due."""
