use std::{io::Write, ops::ControlFlow};

use dsh_revive::{
    session::{Query, Session, text},
    store::{
        dsh::{fold::LogFold, transcript::DshTranscript},
        frames::Encoding,
        pass::Pass,
        transcript::{Place, Progress, Transcript},
    },
};
use proptest::{prelude::*, sample::Index, test_runner::RngSeed};
use tempfile::NamedTempFile;
use unicode_width::UnicodeWidthStr;

use crate::support::log::Log;

fn logs(turns: std::ops::Range<usize>) -> impl Strategy<Value = Log> {
    prop::collection::vec((0..5, "[a-z 重🚨\n\"]{1,60}"), turns).prop_map(|turns| {
        turns.iter().fold(Log::at("s", 1_000_000), |log, (kind, words)| match kind {
            0 => log.ask(words).stop(),
            1 => log.ask(words).call("c", words).result("c", &words.repeat(40)).fail("SERVER", 500),
            2 => log.title(words).turn(words, "Done"),
            _ => log.turn(words, words),
        })
    })
}

fn encoded(log: &Log, rows_to_a_frame: usize) -> (Vec<u8>, Encoding) {
    if rows_to_a_frame == 0 {
        (log.text().into_bytes(), Encoding::Plain)
    } else {
        (log.framed(rows_to_a_frame), Encoding::Zstd)
    }
}

fn file_of(bytes: &[u8]) -> NamedTempFile {
    let mut file = NamedTempFile::new().unwrap();
    file.write_all(bytes).unwrap();
    file
}

fn fresh(bytes: &[u8], encoding: Encoding) -> Session {
    Pass::<LogFold>::read(file_of(bytes).path(), encoding, None).unwrap().fold.describe(Session::default())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 96, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_fold_resumed_after_any_cuts_equals_one_pass(log in logs(1..6), rows in 0..9usize, cuts in prop::collection::vec(any::<Index>(), 1..5)) {
        let (bytes, encoding) = encoded(&log, rows);
        let mut ends: Vec<_> = cuts.iter().map(|cut| cut.index(bytes.len())).chain([bytes.len()]).collect();
        ends.sort();
        let (mut file, mut written, mut earlier) = (file_of(b""), 0, None);
        for end in ends {
            file.write_all(&bytes[std::mem::replace(&mut written, end)..end]).unwrap();
            let pass = Pass::<LogFold>::read(file.path(), encoding, earlier.as_ref()).unwrap();
            let session = pass.fold.describe(Session::default());
            prop_assert_eq!(&session, &fresh(&bytes[..end], encoding));
            prop_assert!(session.damage.is_none_or(|damage| damage.hides_everything()), "a torn tail is no damage");
            earlier = Some(postcard::from_bytes(&postcard::to_stdvec(&pass).unwrap()).unwrap());
        }
    }

    #[test]
    fn framing_does_not_change_a_session(log in logs(1..6), rows in 1..99usize) {
        prop_assert_eq!(fresh(&log.framed(rows), Encoding::Zstd), fresh(log.text().as_bytes(), Encoding::Plain));
    }

    #[test]
    fn a_flipped_bit_before_the_last_frame_is_noticed_or_harmless(log in logs(2..6), at in any::<Index>(), bit in 0..8u8) {
        let mut bytes = log.framed(1);
        let sound = fresh(&bytes, Encoding::Zstd);
        let at = at.index(bytes.len() - 200);
        bytes[at] ^= 1u8 << bit;
        let read = fresh(&bytes, Encoding::Zstd);
        prop_assert!(read.damage.is_some() || read == sound);
    }

    #[test]
    fn any_text_is_made_safe_and_fits(words in any::<String>(), cells in 0..40usize) {
        let line = text::line(&words);
        prop_assert!(!line.contains(|c: char| c.is_control()));
        prop_assert!(text::fit(&line, cells).width() <= cells);
    }

    #[test]
    fn any_search_is_a_query_or_a_clear_error(typed in "(verdict:|is:|since:|text:|dir:|-|\"|,| |[a-z0-9İ重]){0,12}") {
        prop_assert!(Query::parse(&typed).err().is_none_or(|error| error.message.ends_with('.')));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 12, rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn pages_from_either_end_make_up_the_whole_transcript(log in logs(0..400), rows in prop::sample::select(vec![0, 1, 7, 100_000])) {
        let (file, progress) = (file_of(&encoded(&log, rows).0), Progress::default());
        let mut transcript = DshTranscript::open(file.path()).unwrap();
        let mut whole = Vec::new();
        transcript.each_entry(Place::default(), &progress, &mut |place, entry| {
            whole.push((place, entry));
            ControlFlow::Continue(())
        }).unwrap();

        let mut backward = transcript.page_before(Place::END, &progress).unwrap();
        while !backward.at_start {
            let mut page = transcript.page_before(backward.entries[0].0, &progress).unwrap();
            page.entries.append(&mut backward.entries);
            backward = page;
        }
        prop_assert_eq!(&Vec::from(backward.entries), &whole);
        let (mut forward, mut from) = (Vec::new(), Place::default());
        loop {
            let page = transcript.page_from(from, &progress).unwrap();
            forward.extend(page.entries);
            let Some(last) = forward.last().filter(|_| !page.at_end) else { break };
            from = last.0.next();
        }
        prop_assert_eq!(forward, whole);
    }
}
