/* Links only if the library has the routine NAME. It is never run. */
int NAME(void);

int main(void) { return NAME(); }
