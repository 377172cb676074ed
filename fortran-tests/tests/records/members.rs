//! The world ranks of a communicator's members, in any order.

use crate::files;
use mpilens_format::CommunicatorKind;
use mpilens_fortran_tests::Mpi;

#[test]
fn members_are_listed_in_the_order_of_their_keys() {
    for mpi in Mpi::chosen_for_c() {
        let run = mpi.compile("records/orders.c").job(6).preloaded().run();
        let file = &files(&run)[0];
        let made = file.definitions.communicators.values();
        let made = made.filter(|it| it.kind == CommunicatorKind::Made);
        let members = Vec::from_iter(made.map(|it| Vec::from_iter(it.members.iter().flatten())));
        let expected: [&[u32]; 4] =
            [&[0, 1, 2, 3, 4, 5], &[5, 4, 3, 2, 1, 0], &[5, 0, 4, 1, 3, 2], &[0, 2, 5]];
        assert_eq!(members, expected, "{mpi}");
    }
}

#[test]
fn open_mpi_is_asked_about_one_rank_at_a_time_for_a_shuffled_communicator() {
    for mpi in Mpi::chosen_for_c_if(Mpi::is_open_mpi) {
        let program = mpi.build().file("records/searches.c").link(["-rdynamic", "-ldl"]).program();
        assert_eq!(program.job(6).preloaded().run().stdout, "largest 1\n", "{mpi}");
    }
}
