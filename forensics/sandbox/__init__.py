"""Runs other people's jq and regular expressions, within limits of time and memory."""
