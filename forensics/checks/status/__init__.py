"""Is green really green?"""
