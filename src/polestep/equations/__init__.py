"""What lies behind `polestep derive` and `polestep check`. Only `derive` needs SymPy."""
