#include "report/sites.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/hash.h"
#include "report/location.h"
#include "report/text.h"

#define SITES_SHOWN 10

struct site_key {
	struct pf_object *object;
	uint64_t vaddr;
	uint64_t reason;
};

struct pf_site {
	struct site_key key;
	uint64_t count;
	struct pf_sample_id example;
	struct pf_binary *binary; /* the example's */
	UT_hash_handle hh;
};

void pf_sites_deinit(struct pf_sites *sites)
{
	PF_HASH_DESTROY(sites->table, free);
}

static bool add_site(struct pf_sites *sites, const struct pf_site *more)
{
	struct pf_site *site;

	HASH_FIND(hh, sites->table, &more->key, sizeof(more->key), site);
	if (site) {
		site->count += more->count;
		if (pf_sample_id_compare(&more->example, &site->example) < 0) {
			site->example = more->example;
			site->binary = more->binary;
		}
		return true;
	}
	site = malloc(sizeof(*site));
	if (!site)
		return false;
	*site = *more;
	HASH_ADD(hh, sites->table, key, sizeof(site->key), site);
	if (PF_HASH_ADDED(site))
		return true;
	free(site);
	return false;
}

bool pf_sites_add(struct pf_sites *sites, const struct pf_sample_result *sample)
{
	enum pf_reason reason = sample->judgement->reason;
	enum pf_verdict verdict = pf_reason_verdict(reason);

	if ((verdict != PF_REPAIRED && verdict != PF_BROKEN) || !sample->space)
		return true;
	const struct pf_region *region = pf_space_find(sample->space, sample->ip);
	if (!region || !region->object)
		return true;
	struct pf_site site = { .key = { region->object, sample->ip - region->bias, reason },
				.count = 1,
				.example = sample->id,
				.binary = region->binary };
	return add_site(sites, &site);
}

bool pf_sites_merge(struct pf_sites *sites, const struct pf_sites *other)
{
	for (const struct pf_site *site = other->table; site; site = site->hh.next) {
		if (!add_site(sites, site))
			return false;
	}
	return true;
}

static bool is_worse(const struct pf_site *a, const struct pf_site *b)
{
	if (a->count != b->count)
		return a->count > b->count;
	return pf_sample_id_compare(&a->example, &b->example) < 0;
}

static const struct pf_site *worst_after(const struct pf_sites *sites, enum pf_verdict verdict,
					 const struct pf_site *previous)
{
	const struct pf_site *worst = NULL;

	for (const struct pf_site *site = sites->table; site; site = site->hh.next) {
		if (pf_reason_verdict(site->key.reason) == verdict &&
		    (!previous || is_worse(previous, site)) && (!worst || is_worse(site, worst)))
			worst = site;
	}
	return worst;
}

static void print_site(const struct pf_site *site, struct pf_symbols *symbols, FILE *out)
{
	struct pf_region region = { .object = site->key.object, .binary = site->binary };
	char location[PF_LOCATION_SIZE];
	char selector[PF_SELECTOR_SIZE];
	char instruction[128];
	bool decodes = pf_object_describe_instruction(region.object, site->key.vaddr, instruction,
						      sizeof(instruction));

	pf_print_line(out, "  %8" PRIu64 "  %-14s  --explain %s  %s: %s", site->count,
		      pf_reason_name(site->key.reason), pf_selector_text(&site->example, selector),
		      pf_location_text(symbols, &region, site->key.vaddr, false, location),
		      decodes ? instruction : "?");
}

void pf_sites_print(const struct pf_sites *sites, struct pf_symbols *symbols, FILE *out)
{
	for (enum pf_verdict verdict = PF_REPAIRED; verdict <= PF_BROKEN; verdict++) {
		const struct pf_site *site = worst_after(sites, verdict, NULL);

		if (site)
			pf_print_line(
				out, "  sites with the most %s samples:", pf_verdict_name(verdict));
		for (int shown = 0; site && shown < SITES_SHOWN; shown++) {
			print_site(site, symbols, out);
			site = worst_after(sites, verdict, site);
		}
	}
}
