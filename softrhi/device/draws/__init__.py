"""From a draw's attributes, indices and uniforms to the records that native code reads."""
