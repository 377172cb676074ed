//! How efficient the job was, and what to fix first.

use super::{Page, short_place};
use crate::{report::advice::advice, terminal::HEADING};
use mpilens_analysis::{advice::Subject, efficiency::Efficiency, units::percent};
use std::io::{self, Write};

impl Page<'_> {
    /// `None` for a job of one rank, where the time in MPI is all there is to report.
    pub fn efficiency(&self) -> Option<String> {
        let job = self.analysis.efficiencies.job.filter(|_| self.profile.job.world_size > 1)?;
        Some(format!("Parallel efficiency {}: {}", percent(job.parallel), factors(job)))
    }

    pub(super) fn write_advice(&self, out: &mut dyn Write) -> io::Result<()> {
        let all = advice(self.analysis);
        if !all.is_empty() {
            writeln!(out, "\n{HEADING}Fix first:{HEADING:#}")?;
        }
        for (number, advice) in (1..).zip(all) {
            // Omit a finding's message here, since the list of findings below shows it.
            let what = match advice.fix.subject {
                Subject::Finding(index) => {
                    let site = &self.profile.sites[self.analysis.findings[index].site];
                    let place = short_place(site.user_frame());
                    let (name, severity) = (advice.label, advice.severity);
                    format!("The {severity} `{name}` at {place} ({})", site.function)
                }
                _ => advice.title,
            };
            let sentence = format!("{what}. {}", advice.saving);
            self.write_sentence(&format!("{number}. "), sentence.trim_end(), out)?;
        }
        Ok(())
    }
}

/// The efficiencies whose product is the parallel one.
pub(super) fn factors(efficiency: Efficiency) -> String {
    let communication = match efficiency.serialisation.zip(efficiency.transfer) {
        Some((serialisation, transfer)) => {
            format!("serialisation {}, transfer {}", percent(serialisation), percent(transfer))
        }
        None => format!("communication {}", percent(efficiency.communication)),
    };
    format!("load balance {}, {communication}", percent(efficiency.load_balance))
}
