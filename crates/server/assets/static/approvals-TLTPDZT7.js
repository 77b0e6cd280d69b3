import{m as a,n as b,o as c}from"./chunk-MFJOIQY5.js";import"./chunk-VHQACWU6.js";import"./chunk-YCT3SGTM.js";export{a as ARMING_MS,c as Approvals,b as approvalText};
