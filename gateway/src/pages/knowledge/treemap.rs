//! Divides a rectangle into tiles whose areas follow some weights.

#[derive(Clone, Copy, Debug)]
pub struct Tile {
    pub x: f64,
    pub y: f64,
    pub width: f64,
    pub height: f64,
}

/// One tile for each weight, in order. Halving the weights across the longer side keeps tiles near square.
pub fn divide(whole: Tile, weights: &[f64]) -> Vec<Tile> {
    if weights.len() < 2 {
        return vec![whole; weights.len()];
    }
    let total: f64 = weights.iter().sum();
    let share = |count: usize| weights[..count].iter().sum::<f64>() / total;
    let half =
        (1..weights.len()).min_by(|a, b| (share(*a) - 0.5).abs().total_cmp(&(share(*b) - 0.5).abs())).unwrap_or(1);
    // Names run across, so tiles are better wide than tall.
    let (first, second) = if whole.width > whole.height * 1.8 {
        let width = whole.width * share(half);
        (Tile { width, ..whole }, Tile { x: whole.x + width, width: whole.width - width, ..whole })
    } else {
        let height = whole.height * share(half);
        (Tile { height, ..whole }, Tile { y: whole.y + height, height: whole.height - height, ..whole })
    };
    [divide(first, &weights[..half]), divide(second, &weights[half..])].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tiles_have_their_share_and_do_not_overlap() {
        let weights = [40.0, 25.0, 20.0, 9.0, 5.0, 1.0];
        let tiles = divide(Tile { x: 0.0, y: 0.0, width: 200.0, height: 50.0 }, &weights);
        for (index, (tile, weight)) in tiles.iter().zip(weights).enumerate() {
            assert!((tile.width * tile.height - weight * 100.0).abs() < 1e-6);
            let is_after =
                |other: &Tile| other.x + 1e-6 >= tile.x + tile.width || other.y + 1e-6 >= tile.y + tile.height;
            assert!(tiles[index + 1..].iter().all(is_after), "{tiles:?}");
        }
    }
}
