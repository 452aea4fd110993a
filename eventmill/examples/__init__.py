"""The bundled examples. All text was written for eventmill; every company, person and figure in it is made up."""
