//! Ties each reference in a state to the one entity that its number stood for when it was set.

use super::adapter::Generations;
use super::flatten::tag_name;
use super::layout::Layout;

/// The words of one reference.
#[derive(Clone, Copy, Debug)]
struct Link {
    number: usize,
    tag: usize,
}

#[derive(Clone, Debug, Default)]
pub struct Links(Vec<Link>);

impl Links {
    pub(super) fn new(references: &[String], layout: &Layout) -> Self {
        let mut links = Vec::new();
        for name in references {
            if let Some((numbers, first_number)) = layout.find(name)
                && let Some((tags, first_tag)) = layout.find(&tag_name(name))
            {
                let count = numbers.word_count().min(tags.word_count());
                links.extend(
                    (0..count).map(|index| Link { number: first_number + index, tag: first_tag + index }),
                );
            }
        }
        Self(links)
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Tags the references of a state that follows `previous`. One that has not changed keeps its entity.
    pub fn link(&self, previous: Option<&[u32]>, words: &mut [u32], generations: Generations<'_>) {
        for &Link { number, tag } in &self.0 {
            words[tag] =
                match previous.filter(|previous| previous[number] == words[number] && previous[tag] != 0) {
                    _ if words[tag] == 0 => 0,
                    Some(previous) => previous[tag],
                    None => generations(words[number]).map_or(0, |generation| u32::from(generation) + 1),
                };
        }
    }
}
