"""One function per rule: read its inputs, call the packages below, write its outputs."""
