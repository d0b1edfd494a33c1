package detect

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/lang/jsonval"
)

func jwtWith(claims string) string {
	part := base64.RawURLEncoding.EncodeToString
	return part([]byte(`{"alg":"HS256"}`)) + "." + part([]byte(claims)) + ".<random>"
}

// In each link, « and » enclose what [Mask] removes.
var presignedLinks = map[string]string{
	"S3": "https://b.s3.example/a.pdf?X-Amz-Algorithm=AWS4-HMAC-SHA256" +
		"&X-Amz-Credential=<aws>%2F20260105%2Feu-west-1%2Fs3%2Faws4_request&X-Amz-Expires=900" +
		"&X-Amz-Security-Token=" + strings.Repeat("<random>%2B", 60) +
		"&response-content-disposition=attachment%3B%20filename%3D%22a%20b.pdf%22&X-Amz-Signature=«<hex><hex>»",
	"S3, version 2": "https://b.s3.example/a?AWSAccessKeyId=<aws>&Signature=«<random>%2Bab%2Fcdefg%3D»" +
		"&x-amz-security-token=<random>",
	"Cloud Storage": "https://gcs.example/b/a?X-Goog-Algorithm=GOOG4-RSA-SHA256" +
		"&X-Goog-Credential=a%40p.example%2F20260105%2Fauto%2Fstorage%2Fgoog4_request&X-Goog-Signature=«<hex><hex>»",
	"Azure":      "https://blob.example/c/a?sv=2022-11-02&se=2026-01-05T10%3A00%3A00Z&sp=r&sig=«<random>%2B<random>%3D»",
	"CloudFront": "https://cdn.example/a?Policy=eyJTdGF0ZW1lbnQiOltdfQ__&Signature=«<random>~<random>__»&Key-Pair-Id=K2J",
	"Alibaba":    "https://oss.example/a?OSSAccessKeyId=STS.a&security-token=<random>&Signature=«<random>%2Bab%2Fcdefg%3D»",
	"GitHub": "https://images.example/1/a.png?jwt=«" +
		jwtWith(`{"iss":"github.com","aud":"a.example","key":"key5","exp":2,"nbf":1,"path":"/1/a.png"}`) + "»",
	"Supabase": "https://p.example/storage/v1/object/sign/b/a?token=«" + jwtWith(`{"url":"b/a","iat":1,"exp":2}`) + "»",
}

func TestPresignedLinksArriveWhole(t *testing.T) {
	for name, marked := range presignedLinks {
		link, masked := unmark(marked, linkSignature)
		for _, text := range []string{
			link, "[a](" + link + ").", `<a href="` + strings.ReplaceAll(link, "&", "&amp;") + `">`,
			`{"url":"` + strings.NewReplacer("&", `\u0026`, "/", `\/`).Replace(link) + `"}`,
		} {
			if found := Scan(text, output) | ScanMessage(jsonval.NewString(text), output); found != 0 {
				t.Errorf("%s: %s in %s", name, found, text)
			}
		}
		if got := Mask(jsonval.NewString(link)); got.Text() != masked || ScanValue(got, Secret) != 0 || Mask(got) != got {
			t.Errorf("%s is masked as %s", name, got)
		}
	}
}

func TestALinkShieldsNoOtherCredential(t *testing.T) {
	const signed = "&X-Amz-Signature=<hex><hex>"
	for text, want := range map[string]Set{
		"https://a.example/?X-Amz-Credential=<aws>":                        awsAccessKey,
		"https://a.example/?X-Amz-Security-Token=<random>":                 SensitiveKey,
		"X-Amz-Security-Token=<random>" + signed:                           SensitiveKey,
		"https://a.example/?id=<aws>" + signed:                             awsAccessKey,
		"https://a.example/?X-Amz-Credential=<aws>:<aws-secret>" + signed:  awsSecretKey,
		"https://a.example/?X-Amz-Security-Token=<github>" + signed:        gitHubToken,
		"https://a.example/?api_key=<random>" + signed:                     SensitiveKey,
		"https://a.example/?jwt=<jwt>" + signed:                            jwt,
		"https://a.example/?jwt=" + jwtWith(`{"sub":"ana","url":"a.png"}`): jwt,
		"session " + jwtWith(`{"url":"a.png"}`):                            jwt,
	} {
		if got := Scan(expand(text), Secret); got != want {
			t.Errorf("%s: found %q, want %q", text, got, want)
		}
	}
}

func TestALookalikeOfALinkDoesNotPass(t *testing.T) {
	const signed = "&Signature=<random>abcdefghi%3D"
	for query, want := range map[string]Set{
		"token=" + jwtWith(`{"email":"a@b.example","user_id":7,"role":"admin","url":"/home"}`): jwt,
		"token=" + jwtWith(`{"scope":"admin","url":"/"}`):                                      jwt,
		"token=" + jwtWith(`{"iss":"a.example","path":"/"}`):                                   jwt,
		"AWSAccessKeyId=<aws>&sig=<aws-secret>":                                                awsAccessKey,
		"AWSAccessKeyId=<aws>&Signature=<aws-secret>":                                          awsAccessKey,
		"AWSAccessKeyId=<aws>&sig=aaaaaaaaaaaaaaaa":                                            awsAccessKey,
		"AWSAccessKeyId=<aws>&k=<aws-secret>" + signed:                                         awsAccessKey,
		"X-Amz-Credential=<aws>" + signed:                                                      awsAccessKey,
		"X-Amz-Credential=<aws>&X-Amz-Signature=<hex>":                                         awsAccessKey,
		"X-Amz-Security-Token=<random>&sig=aaaaaaaaaaaaaaaa":                                   SensitiveKey,
		"security-token=<random>\n\nhttps://b.example/?a=1" + signed:                           SensitiveKey,
		"security-token=<random>,https://b.example/?a=1" + signed:                              SensitiveKey,
		"security-token=<random> and a=1" + signed:                                             SensitiveKey,
	} {
		if got := Scan(expand("https://a.example/?"+query), Secret); got != want {
			t.Errorf("%s: found %q, want %q", query, got, want)
		}
	}
}
