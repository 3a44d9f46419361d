use std::collections::HashMap;

use respire::ErrorKind;
use respire_recipes::{Ranked, Ranking, RankingWindow};

use super::{HOUR, keys, ttl};
use crate::runners::{on_every_topology, on_standalone};

const SCORES: &str = "respire:ranking:v1:{game}:scores";
const NEWCOMERS: &str = "respire:ranking:v1:{game}:newcomers";

pub(super) fn shown(places: impl IntoIterator<Item = Ranked>) -> String {
    let places = places.into_iter().map(|p| format!("{}:{}={}", p.rank, p.member, p.score));
    places.collect::<Vec<_>>().join(" ")
}

#[test]
fn places_and_neighbours() {
    on_every_topology(|redis| async move {
        let game: Ranking = Ranking::all_time(&redis, "game");
        assert_eq!(game.top(3).await.unwrap(), []);
        for (member, points) in [("b", 2.0), ("a", 2.0), ("c", 2.0), ("{d}", 0.1), ("e", 9.0)] {
            assert_eq!(game.add(member, points).await.unwrap(), points);
        }
        assert_eq!(game.add("e", -1).await.unwrap(), 8.0);
        let all = shown(game.top(usize::MAX).await.unwrap());
        assert_eq!(all, "1:e=8 2:c=2 3:b=2 4:a=2 5:{d}=0.1");
        assert_eq!(shown(game.around("b", usize::MAX).await.unwrap()), all);
        assert_eq!(shown(game.top(0).await.unwrap()), "");
        assert_eq!(shown(game.top(1).await.unwrap()), "1:e=8");
        assert_eq!(shown(game.rank("a").await.unwrap()), "4:a=2");
        assert_eq!(shown(game.around("e", 1).await.unwrap()), "1:e=8 2:c=2");
        assert_eq!(shown(game.around("b", 1).await.unwrap()), "2:c=2 3:b=2 4:a=2");
        game.remove("b").await.unwrap();
        assert_eq!(game.rank("b").await.unwrap(), None);

        assert_eq!(keys(&redis).await, [SCORES]);
        assert_eq!(redis.zscore(SCORES, "e").await.unwrap(), Some(8.0));
        assert_eq!(ttl(&redis, SCORES).await, -1);
    });
}

#[test]
fn a_newcomer_rises_through_a_flood_even_after_an_eviction() {
    on_every_topology(|redis| async move {
        let game: Ranking = Ranking::all_time(&redis, "game").capacity(10);
        for veteran in 0..10 {
            game.add(format!("old{veteran}"), 20 + veteran).await.unwrap();
        }
        assert_eq!(redis.unlink([NEWCOMERS]).await.unwrap(), 1);
        for round in 0..30 {
            game.add("new", 1).await.unwrap();
            for passer in 0..3 {
                game.add(format!("{round}.{passer}"), 2).await.unwrap();
                assert_eq!(redis.zcard(SCORES).await.unwrap(), 10);
            }
        }
        let top = shown(game.top(5).await.unwrap());
        assert_eq!(top, "1:new=30 2:old9=29 3:old8=28 4:old7=27 5:old6=26");
        assert_eq!(redis.zcard(NEWCOMERS).await.unwrap(), 5);

        game.clone().capacity(2).add("last", 1).await.unwrap();
        assert_eq!(shown(game.top(9).await.unwrap()), "1:new=30 2:last=1");
    });
}

#[test]
fn no_sequence_of_changes_breaks_the_bound_or_drops_a_leader() {
    on_standalone(|redis| async move {
        let game: Ranking<u32> = Ranking::all_time(&redis, "game").capacity(7);
        let (mut random, mut scores) = (fastrand::Rng::with_seed(8), HashMap::new());
        for _ in 0..500 {
            let (member, points) = (random.u32(10..30), random.i32(-6..9));
            if points == 0 {
                game.remove(member).await.unwrap();
                scores.remove(&member);
                continue;
            }
            game.add(member, points).await.unwrap();
            *scores.entry(member).or_insert(0) += points;
            let mut expected: Vec<_> = scores.iter().map(|(&m, &score)| (score, m)).collect();
            expected.sort_by(|a, b| b.cmp(a));
            let kept = game.top(99).await.unwrap();
            let kept: Vec<_> = kept.iter().map(|p| (p.score as i32, p.member)).collect();
            assert_eq!(kept.len(), expected.len().min(7));
            assert!(kept.iter().take(4).eq(expected.iter().take(4)));
            assert!(kept.contains(&(scores[&member], member)));
            scores = kept.into_iter().map(|(score, member)| (member, score)).collect();
        }
    });
}

#[test]
fn bad_points_members_and_settings_change_nothing() {
    on_standalone(|redis| async move {
        let game: Ranking<u64> = Ranking::all_time(&redis, "game");
        let most = 2_f64.powi(53);
        for points in [f64::NAN, f64::INFINITY, -most - 2.0] {
            assert_eq!(game.add(1, points).await.unwrap_err().kind(), ErrorKind::Usage);
        }
        assert_eq!(game.add("one", 1).await.unwrap_err().kind(), ErrorKind::Usage);
        let window = RankingWindow::new;
        let decays = [0.0, 1.1, f64::NAN].map(|factor| window(2, HOUR).decay(factor));
        let sizes = [
            window(0, HOUR),
            window(401, HOUR),
            window(u32::MAX, HOUR),
            window(2, std::time::Duration::ZERO),
        ];
        let moving = decays.into_iter().chain(sizes).map(|w| Ranking::moving(&redis, "game", w));
        for ranking in moving.chain([game.clone().capacity(1)]) {
            assert_eq!(ranking.add(1, 1).await.unwrap_err().kind(), ErrorKind::Config);
        }
        assert_eq!(keys(&redis).await, [""; 0]);

        assert_eq!(game.add(u64::MAX, most).await.unwrap(), most);
        assert_eq!(game.top(1).await.unwrap()[0].member, u64::MAX);
        let widest = window(400, std::time::Duration::MAX).decay(1e-9);
        assert_eq!(Ranking::<u64>::moving(&redis, "game", widest).add(1, 1).await.unwrap(), 1.0);
    });
}
