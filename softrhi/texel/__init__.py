"""Pixel formats in generated code: encoding, decoding, storage in tiles, and sampling."""
