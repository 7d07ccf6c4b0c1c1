"""The installer that a deployment archive carries.

It is copied out of `targets` and runs on a board where nothing is installed yet, so it imports only the standard
library and, relatively, itself.
"""
