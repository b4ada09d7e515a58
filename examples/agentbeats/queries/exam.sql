-- The exam: one row for each submission, over all its shards. It has no score until every match
-- has finished. Like stands with like: first the exams on secret seeds, and then those on each
-- seed that a request gave, longest first. Within each, rows are ordered by the interval's low end.
WITH files AS (
    SELECT row_number() OVER () AS file, to_json(participants) AS ids, to_json(results) AS entries
    FROM results
),
shards AS (
    SELECT file, ids, entry->'exam' AS exam, json_array_length(entry->'outages') AS outages
    FROM (SELECT file, ids, unnest(entries::JSON[]) AS entry FROM files)
    WHERE (entry->'exam'->>'suite') IS NOT NULL
),
exams AS (
    SELECT file, any_value(ids->>(exam->>'agent')) AS id,
        any_value((exam->>'suite')::DOUBLE::INTEGER) AS suite,
        any_value(if((exam->>'secret_seed')::BOOLEAN, 'secret', exam->>'seed')) AS paper,
        any_value((exam->>'matches')::DOUBLE::INTEGER) AS matches,
        any_value((exam->>'surprise')::DOUBLE) AS surprise, sum(outages) AS outages
    FROM shards GROUP BY file
),
pairs AS (
    SELECT file, (deal->>'pairing')::DOUBLE AS pairing, (deal->>'twin')::DOUBLE AS twin,
        count(*) AS matches,
        sum((deal->>'payoff')::DOUBLE - (deal->>'mindless')::DOUBLE) AS gain,
        sum((deal->>'scholar')::DOUBLE - (deal->>'mindless')::DOUBLE) AS gap,
        sum((deal->>'fallbacks')::DOUBLE) AS fallbacks, sum((deal->>'moves')::DOUBLE) AS moves
    FROM (SELECT file, unnest((exam->'deals')::JSON[]) AS deal FROM shards)
    GROUP BY file, pairing, twin
),
totals AS (
    SELECT file, sum(matches) AS finished, sum(gap) AS gap, sum(gain) / sum(gap) AS share,
        sum(fallbacks) / sum(moves) AS fallbacks
    FROM pairs GROUP BY file HAVING sum(gap) > 1e-9
),
-- The interval is that of `comity exam`: the variance of pairs within each pairing. Pairings with
-- one pair are pooled, and if there is only one such, the first other pairing joins it.
counted AS (SELECT *, count(*) OVER (PARTITION BY file, pairing) = 1 AS lone FROM pairs),
grouped AS (
    SELECT *, CASE WHEN lone OR (lones = 1 AND pairing = joins) THEN -1 ELSE pairing END AS pool
    FROM counted JOIN (
        SELECT file, count_if(lone) AS lones, min(pairing) FILTER (NOT lone) AS joins
        FROM counted GROUP BY file
    ) USING (file)
),
parts AS (
    SELECT file, count(*) - 1 AS freedom, count(*) * var_samp(gain - share * grouped.gap) AS part
    FROM grouped JOIN totals USING (file) GROUP BY file, pool
),
spreads AS (
    SELECT file, sum(part) AS variance, CASE WHEN sum(part) > 1e-12
        THEN sum(part) ** 2 / sum(part ** 2 / freedom) ELSE nullif(sum(freedom), 0) END AS f
    FROM parts GROUP BY file
),
scores AS (
    -- The last factor is a fit to Student's t at 97.5%, with f degrees of freedom.
    SELECT file, 100 * share AS score, 100 * sqrt(variance + surprise ** 2) / gap
        * exp(0.67334 + 1.19793 / f + 0.79296 / f ** 2 - 0.05858 / f ** 3 - 0.06392 / f ** 4) AS margin
    FROM exams JOIN totals USING (file) JOIN spreads USING (file) WHERE finished = matches
)
SELECT id, round(score, 1) AS score, round(score - margin, 1) AS score_low,
    round(score + margin, 1) AS score_high, suite, paper, matches,
    round(100 * fallbacks) AS fallback_percent, outages
FROM exams LEFT JOIN totals USING (file) LEFT JOIN scores USING (file)
ORDER BY paper = 'secret' DESC, suite DESC, paper, matches DESC,
    score_low DESC NULLS LAST, score DESC NULLS LAST;
