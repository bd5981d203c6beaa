//! How many messages may be under way. Receivers that are slow or dead wait only for each other.

use crate::office::Channel;
use crate::records::Turn;

/// Whether a subscriber may start, beside those that have.
pub fn has_room<'a>(turn: &Turn, under_way: impl Iterator<Item = &'a Turn>) -> bool {
    let (mut in_lane, mut in_company) = match (turn.channel, turn.is_slow) {
        (Channel::Webhook, false) => (128, Channel::Webhook.most_subscribers()),
        (Channel::Webhook, true) => (64, Channel::Webhook.most_subscribers()),
        // All mail goes to one server, which limits its connections.
        (Channel::Mail, false) => (8, 4),
        (Channel::Mail, true) => (4, 2),
    };
    for other in under_way {
        if (other.channel, other.is_slow) == (turn.channel, turn.is_slow) {
            in_lane -= 1;
            in_company -= usize::from(other.company == turn.company);
        }
        // One at a time keeps a subscriber's messages in order.
        if other.id == turn.id || in_lane == 0 || in_company == 0 {
            return false;
        }
    }
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    fn webhook(id: u32, company: u32, is_slow: bool) -> Turn {
        Turn {
            id,
            company,
            channel: Channel::Webhook,
            is_slow,
        }
    }

    fn admit(turns: impl Iterator<Item = Turn>) -> Vec<Turn> {
        let mut under_way = Vec::new();
        for turn in turns {
            if has_room(&turn, under_way.iter()) {
                under_way.push(turn);
            }
        }
        under_way
    }

    #[test]
    fn dead_receivers_take_few_threads_and_none_from_the_living() {
        let under_way = admit((1..=600).map(|id| webhook(id, id, true)));
        assert_eq!(under_way.len(), 64);
        assert!(has_room(&webhook(601, 1, false), under_way.iter()));
        assert!(!has_room(&webhook(1, 1, false), under_way.iter()));
    }

    #[test]
    fn a_company_that_keeps_making_webhooks_cannot_fill_a_lane() {
        let under_way = admit((1..=600).map(|id| webhook(id, 1, false)));
        assert_eq!(under_way.len(), 10);
        assert!(has_room(&webhook(601, 2, false), under_way.iter()));
    }
}
