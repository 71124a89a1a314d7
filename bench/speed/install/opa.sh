has opa || from_conda_forge opa opa
