/*
 * Set joins: a join that only decides which rows of a table to keep becomes a test against a set,
 *
 *     id IN (SELECT user_id FROM events ...)  =>  id <@ (SELECT bitmap_agg(user_id) FROM events
 * ...)
 *
 * which a bitmap index takes as one more condition. ../README.md says when that keeps the meaning.
 */
#ifndef PGBLOOM_PLANNER_SET_JOIN_SET_JOIN_H
#define PGBLOOM_PLANNER_SET_JOIN_SET_JOIN_H

extern void set_join_init(void);

#endif
