import{m as a,n as b,o as c}from"./chunk-IUQZF2JU.js";import"./chunk-VHQACWU6.js";import"./chunk-QIA562V3.js";export{a as ARMING_MS,c as Approvals,b as approvalText};
