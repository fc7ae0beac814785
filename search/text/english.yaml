# The built-in go-see list for English. A collection keeps the copy that it was imported with.

# These are matched as written, since their stems are also those of subjects: "or" and "ore", "are" and "AR".
function_words: >
  a about above across after afterwards again against albeit all almost alone along already also although
  always am among amongst an and another any anybody anyhow anyone anything anyway anywhere are aren around as
  at be became because become been before behind below beside besides between beyond both but by can cannot
  could couldn did didn do does doesn don done during each eg either else elsewhere enough especially et etc
  ever every everyone everything everywhere few for from further furthermore had hadn has hasn have haven he
  hence her here hereby herein hers herself him himself his how however i ie if in indeed instead into is isn
  it its itself just least less ll many may maybe me meanwhile merely might more moreover most mostly much must
  my myself neither nevertheless no nobody none nonetheless nor not nothing now nowhere of off often on once
  only onto or other otherwise ought our ourselves out over own per perhaps please quite rather really s same
  shall she should shouldn since so some somehow someone something sometimes somewhat somewhere still
  such than that the their them themselves then there thereafter thereby therefore therein these they this
  those though through throughout thus to together too toward under unless until up upon ve very via was wasn
  we were weren what whatever when whenever where whereas whereby wherein wherever whether which whichever
  while whilst who whoever whom whose why will with within without would wouldn yet you your yours yourself
  afterward becomes becoming being doing having one ones others ours several theirs towards

# The vocabulary of any abstract on any subject, and lone letters.
filler_words: >
  b c d e f g h j k l m n o p q r t u v w x y z ii iii iv al vs
  able according achieve achieved address addressed additional additionally aim allow allowed approach article
  author available based best better called case certain come compare compared consider considered consist
  contain corresponding current currently demonstrate demonstrated describe described despite detail determine
  determined different discuss discussed due enable even examine examined example existing far find first
  follow found four five get give given go good great include included indicate introduce introduced
  investigate investigated involve known like likely made main mainly make need needed next non novel
  obtain obtained outperform overall paper part particular particularly possible present presented
  previous previously propose proposed provide provided purpose re recent recently regarding report reported
  require required respect respectively result return returned said say second see seem seen show showed shown
  significant significantly specific specifically specified study studied substantially suggest suggested take
  taken thing third three two typically us use used useful usually various way well whole widely work

synonyms:
  # British and American spellings
  - [aeroplane, airplane]
  - [aerofoil, airfoil]
  - [ageing, aging]
  - [aluminium, aluminum]
  - [anaemia, anemia]
  - [anaesthesia, anesthesia]
  - [analogue, analog]
  - [analyse, analyze]
  - [analysed, analyzed]
  - [artefact, artifact]
  - [behaviour, behavior]
  - [behavioural, behavioral]
  - [catalogue, catalog]
  - [catalogued, cataloged]
  - [cataloguer, cataloger]
  - [categorisation, categorization]
  - [categorise, categorize]
  - [centre, center]
  - [centralised, centralized]
  - [characterisation, characterization]
  - [characterise, characterize]
  - [colour, color]
  - [computerised, computerized]
  - [defence, defense]
  - [dialogue, dialog]
  - [disc, disk]
  - [fibre, fiber]
  - [foetal, fetal]
  - [generalisation, generalization]
  - [generalised, generalized]
  - [globalisation, globalization]
  - [grey, gray]
  - [haemoglobin, hemoglobin]
  - [haemorrhage, hemorrhage]
  - [judgement, judgment]
  - [labelled, labeled]
  - [labour, labor]
  - [leukaemia, leukemia]
  - [licence, license]
  - [maximise, maximize]
  - [minimise, minimize]
  - [modelled, modeled]
  - [neighbour, neighbor]
  - [neighbourhood, neighborhood]
  - [normalisation, normalization]
  - [normalised, normalized]
  - [oestrogen, estrogen]
  - [optimisation, optimization]
  - [optimise, optimize]
  - [organisation, organization]
  - [organisational, organizational]
  - [organise, organize]
  - [organised, organized]
  - [paediatric, pediatric]
  - [personalised, personalized]
  - [practise, practice]
  - [randomised, randomized]
  - [recognise, recognize]
  - [regularisation, regularization]
  - [specialised, specialized]
  - [standardisation, standardization]
  - [sulphur, sulfur]
  - [summarisation, summarization]
  - [summarise, summarize]
  - [tumour, tumor]
  - [utilisation, utilization]
  - [utilise, utilize]
  - [vapour, vapor]
  - [visualisation, visualization]
  # Plurals that no stemmer finds
  - [appendix, appendices]
  - [bacterium, bacteria]
  - [child, children]
  - [corpus, corpora]
  - [criterion, criteria]
  - [curriculum, curricula]
  - [diagnosis, diagnoses]
  - [foot, feet]
  - [hypothesis, hypotheses]
  - [man, men]
  - [matrix, matrices]
  - [maximum, maxima]
  - [minimum, minima]
  - [mouse, mice]
  - [nucleus, nuclei]
  - [phenomenon, phenomena]
  - [spectrum, spectra]
  - [stimulus, stimuli]
  - [thesaurus, thesauri]
  - [tooth, teeth]
  - [virus, viruses]
  - [vortex, vortices]
  - [woman, women]
  # One word or two
  - [cooperation, co-operation]
  - [cooperative, co-operative]
  - [coordinate, co-ordinate]
  - [database, data base]
  - [email, e-mail]
  - [nonlinear, non-linear]
  - [website, web site]
