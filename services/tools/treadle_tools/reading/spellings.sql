-- Each macro rewrites a cell that matches its pattern in spellings.py as DuckDB's casts expect it.

CREATE MACRO signed(v) AS regexp_replace(
    regexp_replace(replace(v, '−', '-'), '[ ''’$€£¥₹%]', '', 'g'), '^\((.*)\)$|^(.*)-$', '-\1\2'
);
CREATE MACRO with_point(v) AS replace(signed(v), ',', '');
CREATE MACRO with_comma(v) AS replace(replace(signed(v), '.', ''), ',', '.');

CREATE MACRO date_of(v, formats) AS try_strptime(
    regexp_replace(
        regexp_replace(lower(v), '(,? +|t)\d\d?:.*|(\d)(?:st|nd|rd|th)|(sep)t\b', '\2\3', 'g'), '[-/., ]+', ' ', 'g'
    ),
    formats
)::DATE;
CREATE MACRO time_of(v) AS CASE WHEN contains(v, ':') THEN try_strptime(
    upper(replace(regexp_extract(v, '\d\d?:.*'), ' ', '')),
    ['%H:%M:%S', '%H:%M', '%H:%M:%S.%n', '%I:%M:%S%p', '%I:%M%p']
)::TIME ELSE TIME '00:00' END;

-- %Y would take 24 for the year 24, so each %y comes before it.
CREATE MACRO numbered_day_first(v) AS date_of(v, ['%d %m %y', '%d %m %Y']);
CREATE MACRO numbered_month_first(v) AS date_of(v, ['%m %d %y', '%m %d %Y']);
CREATE MACRO unmistakable(v) AS date_of(
    v, ['%d %b %y', '%d %B %y', '%b %d %y', '%B %d %y', '%d %b %Y', '%d %B %Y', '%b %d %Y', '%B %d %Y', '%Y %m %d']
);
CREATE MACRO is_numbered(v) AS regexp_matches(v, '^\d\d?[-/.]\d');
CREATE MACRO day_first(v) AS if(is_numbered(v), numbered_day_first(v), unmistakable(v)) + time_of(v);
CREATE MACRO month_first(v) AS if(is_numbered(v), numbered_month_first(v), unmistakable(v)) + time_of(v);

CREATE MACRO with_offset(v) AS if(contains(v, ' '), regexp_replace(v, ' ([-+]\d\d)', '\1'), v);
