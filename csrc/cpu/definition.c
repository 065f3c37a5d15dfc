/* One definition's text as plain functions, for its oracle and for the generic tier. */

#if SPB_OP
void spb_defined_op(spb_value *z, const spb_value *x, const spb_value *y) {
    *z = spb_op(*x, *y);
}
#endif

void spb_defined_map(spb_value *z, const spb_input *x, int64_t i, int64_t j) {
    *z = spb_map(*x, i, j);
}

#if SPB_IDENTITY
void spb_defined_identity(spb_value *z) {
    *z = spb_identity();
}
#endif

#if SPB_TERMINAL
void spb_defined_terminal(spb_value *z) {
    *z = spb_terminal();
}
#endif
